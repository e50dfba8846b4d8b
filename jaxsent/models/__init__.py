"""Pure forward functions of (params, batch), and the registry of model types."""
