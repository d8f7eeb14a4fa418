"""One module for each kind of job, named after it. Each defines ``start(job: Context) -> Work``."""
