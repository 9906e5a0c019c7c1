"""What runs Commonplace: settings, the command line, the web app, the worker and the embedded Postgres."""

__version__ = "0.1.0"
