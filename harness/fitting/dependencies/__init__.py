"""What a fit depends on besides its data and arguments: modules, files and libraries.

Before a fit, `user_code` takes a snapshot of the user's modules that the estimator is seen to need,
and `importer` and `transfer` give every worker exactly those. During the fit, `recorder` notes all
else that is imported or opened. These reads are stored with the fit, which is reused only while
each of them still has the same digest.
"""
