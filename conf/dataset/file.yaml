source: file
