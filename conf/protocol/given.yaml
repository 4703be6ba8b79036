# Your own test file (dataset.test_path) or fold column (dataset.fold).
name: given
