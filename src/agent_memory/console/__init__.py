"""The web console: pages that translate between a browser and the service, and decide nothing."""
