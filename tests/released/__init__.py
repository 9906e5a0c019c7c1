"""What clients and scripts rely on: tools, routes and flags. These may grow, and never shrink."""
