"""Changes to who has which role, who stands in for whom, and who can be reached."""
