"""The window around the workspaces: menus, photo list, alerts and jobs."""
