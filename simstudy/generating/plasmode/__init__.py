"""Draw a treatment and an outcome on the rows of a real cohort."""
