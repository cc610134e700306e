"""Offering one judge over HTTP with JSON, and calling a judge that is offered so."""
