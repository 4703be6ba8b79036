"""The releases whose promises every later version keeps.

A release promises that programs and configs written against its public surface keep working, and
that what users stored with it opens whole. The tests in this folder use only the public API, the
command and MLflow's client, so no change to a private module is a reason to edit them.

To add a release, list it here. Then, with that release checked out, record its surface:

    python -m tests.promises.surface VERSION
"""

RELEASES = {"1.0.0": "ccd7a32f4fc3f61d64076d8a41885a749daab07a"}
"""The commit of each released version."""

SURFACES = (*RELEASES, "next")
"""The recorded surfaces. `next` has the names that were added after the last listed release."""
