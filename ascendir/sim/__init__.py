"""The simulator: runs `aicore` on modelled hardware. It shares no ordering logic with the checker."""
