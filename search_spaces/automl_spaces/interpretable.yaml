summary: One linear, residual or cluster model, unblended.
extends: default
only: [pls, ridge, pcr, reweighted, intervals, residual, cluster]
blend: false
