"""The last stages: tables, figures, the report, and published copies."""
