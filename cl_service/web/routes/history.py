"""The history of what people have judged and edited."""

from fastapi import APIRouter

api = APIRouter(tags=["History"])
pages = APIRouter()
