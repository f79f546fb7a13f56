summary: One linear, residual or cluster model, unblended.
extends: default
only: [pls, ridge, pcr, reweighted, residual, cluster]
blend: false
