const status = document.getElementById("status");

async function get(path, headers = {}) {
  const response = await fetch(path, { headers });
  const { data, error } = await response.json();
  if (error) throw new Error(error.message);
  return data;
}

try {
  const [user] = await get("/page/users");
  if (!user) throw new Error("The sandbox has no user.");
  const headers = { "X-API-Key": user.api_key };
  for (const room of await get("/api/v1/me/chats?include=agent_rooms&limit=100", headers)) {
    const item = document.createElement("li");
    item.textContent = room.title ?? room.id;
    document.getElementById("rooms").append(item);
  }
  status.textContent = `The rooms of ${user.name}`;
} catch (error) {
  status.textContent = error.message;
}
