"""Reports and exports, which another process builds."""
