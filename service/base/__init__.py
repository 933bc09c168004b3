"""What every part of the service needs: the home folder, the config, errors and the daemon's client."""
