source: builtin
name: wine
