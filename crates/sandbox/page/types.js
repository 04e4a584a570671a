// The parts of Band's replies and pushes that the page reads.

/**
 * @typedef {object} Named
 * @property {string} id
 * @property {string} handle
 * @property {string} name
 */

/** @typedef {Named & { api_key: string }} User */

/**
 * @typedef {Named & { type: "User" | "Agent", online: boolean, description?: string | null }} Person
 */

/**
 * @typedef {object} Room
 * @property {string} id
 * @property {string | null} title
 * @property {Named[]} agents
 * @property {"idle" | "working" | "stopped"} work_status
 */

/**
 * @typedef {object} Activity
 * @property {string} agent_id
 * @property {boolean} working
 * @property {boolean} stopped
 * @property {{ kind: string, name?: string } | null} activity
 */

/**
 * @typedef {object} Attachment
 * @property {string} id
 * @property {string} name
 * @property {string} content_type
 * @property {number} bytes
 */

/**
 * @typedef {object} Delivery
 * @property {"processing" | "processed" | "failed"} status
 * @property {{ error: string | null }[]} attempts
 */

/**
 * @typedef {object} TextMetadata
 * @property {(Named & { kind: "mention" | "reference" })[]} mentions
 * @property {Record<string, Delivery>} delivery_status
 */

/**
 * @typedef {object} Envelope
 * @property {string} id
 * @property {string} chat_room_id
 * @property {string} content
 * @property {string} sender_id
 * @property {string} sender_name
 * @property {"User" | "Agent"} sender_type
 * @property {string} inserted_at
 * @property {Attachment[]} attachments
 */

/** @typedef {Envelope & { message_type: "text", metadata: TextMetadata }} TextMessage */

/**
 * @typedef {"tool_call" | "tool_result" | "thought" | "error" | "task" | "attention"} EventType
 * @typedef {Envelope & { message_type: EventType, metadata: Record<string, unknown> }} RoomEvent
 * @typedef {TextMessage | RoomEvent} Message
 */

/**
 * @template T
 * @typedef {object} Page
 * @property {T[]} data
 * @property {{ has_more?: boolean, has_older?: boolean, has_newer?: boolean, total_pages?: number }} metadata
 */

export {};
