"""Shows a run: as text, as JSON, as a trace and as a picture."""
