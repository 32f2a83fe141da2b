"""The last stages: tables, figures and published copies."""
