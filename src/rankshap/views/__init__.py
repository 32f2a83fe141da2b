"""What people see: the terminal, pages, tables and figures."""
