"""The simulator: runs `aicore` on modelled hardware, with no ordering logic of the checker's."""
