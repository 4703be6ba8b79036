"""What a fit depends on besides its data and arguments: modules, files and libraries.

Before a fit, `user_code` takes a snapshot of the user's modules that the estimator is seen to need.
The snapshots are part of the cache's key, and `importer` gives every worker exactly that code.
During the fit, `recorder` notes all else that is imported or opened. These `Reads` are stored with
the fit, which is reused only while each of them still has the same digest.
"""
