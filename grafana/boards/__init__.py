from grafana.boards import agent, cron, fleet, gateway, overview, spend

BOARDS = (overview.BOARD, spend.BOARD, cron.BOARD, gateway.BOARD, agent.BOARD, fleet.BOARD)
