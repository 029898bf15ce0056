"""The typed form of results.json: the vocabulary that the computing and the reporting layers share."""
