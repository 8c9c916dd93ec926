"""The console: a page of static files, and the routes that give it its data."""
