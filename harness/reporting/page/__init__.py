"""The HTML report: what it holds beyond the summary, and its template."""
