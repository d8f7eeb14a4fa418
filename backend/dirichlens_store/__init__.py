"""What the service keeps: tables, stored arrays and the life of a job. Shared by the API and the workers."""
