source: builtin
name: iris
