"""What limits a run and what would help, from rescheduling the instructions that it recorded."""
