"""Celery workers that run the same steps as the calling process would."""
