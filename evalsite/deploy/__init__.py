"""Setting a site up on a machine with systemd. docs/hosting/deploying.md describes it."""
