model: {provider: p1, default: m1}
fallback_providers: [{provider: p2, model: m2}]
