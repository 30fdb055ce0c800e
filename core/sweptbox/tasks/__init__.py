"""Tasks for learning agents: levels, actions, observations, rewards and the ends of episodes."""
