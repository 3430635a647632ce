"""Findings between cores, and the launches that show them."""
