"""One renderer for each format. They know the kinds of block, and no particular section."""
