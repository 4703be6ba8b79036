source: builtin
name: digits
