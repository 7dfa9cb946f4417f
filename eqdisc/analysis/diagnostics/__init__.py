"""What some rows can decide, and what an equation leaves or needs."""
