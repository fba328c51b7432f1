"""The site: settings, routes, the researcher's console and commands that span packages."""
