model: {provider: p1, default: m1}
