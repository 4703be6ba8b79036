"""The typing of columns as numeric, categorical, date or text.

`detection` looks at a column of the training data and makes a `ColumnParser`, which reads new
rows in the same way. `numbers` and `dates` know the spellings of those two types.
"""
