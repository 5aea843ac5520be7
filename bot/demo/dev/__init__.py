"""`signoff dev`: the demo's page with a user's own flows, reloaded at every save."""
