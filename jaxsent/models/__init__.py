"""Pure forward functions of (params, batch), and the table of kinds."""
