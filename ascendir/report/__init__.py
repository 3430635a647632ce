"""Shows a run: as text, as JSON, as a trace, as a picture and as a page."""
