summary: Linear models on every preprocessing, blended.
extends: default
only: [pls, ridge, pcr, reweighted, intervals]
