# Leave one row, or one group, out.
name: loo
