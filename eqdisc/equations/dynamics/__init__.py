"""Equations for derivatives or next steps, and their simulation."""
