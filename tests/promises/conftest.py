# These scripts run in processes of their own, so pytest must not import them to look for doctests.
collect_ignore = ["predict_with_models.py", "store_with_release.py"]
