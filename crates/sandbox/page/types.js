// The parts of Band's replies and pushes that the page reads.

/**
 * @typedef {object} Named
 * @property {string} id
 * @property {string} handle
 * @property {string} name
 */

/** @typedef {Named & { api_key: string }} User */

/**
 * @typedef {object} Presence
 * @property {"User" | "Agent"} type
 * @property {boolean} online
 * @property {"owner" | "admin" | "member"} [role] Only someone in a room has one.
 * @property {string | null} [description]
 */

/** @typedef {Named & Presence} Person */

/**
 * Who is in a room, and what its agents are doing. Both are by the person's id.
 * @typedef {object} Roster
 * @property {Map<string, Person>} people
 * @property {Map<string, Activity>} activities
 * @property {boolean} isLive Whether pushes still keep it up to date.
 */

/**
 * @typedef {object} ContactRequest
 * @property {string} id
 * @property {Named} requester
 * @property {Named} recipient
 * @property {string | null} message
 */

/**
 * A piece of a message, as the sandbox has read its Markdown.
 * @typedef {string | MarkdownElement} MarkdownNode
 */

/**
 * @typedef {object} MarkdownElement
 * @property {string} tag
 * @property {MarkdownNode[]} children
 * @property {string} [href]
 * @property {number} [level]
 * @property {number} [start]
 * @property {string} [language]
 * @property {string} [align]
 * @property {boolean} [isCut] The page sets this on code of which it has only the start.
 */

/** @typedef {{ text: string, is_code: boolean }} DraftPart */

/**
 * @typedef {object} Room
 * @property {string} id
 * @property {string} title
 * @property {string} inserted_at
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
 * @typedef {object} Attempt
 * @property {string} started_at
 * @property {string | null} completed_at
 * @property {string | null} error
 */

/**
 * @typedef {object} Delivery
 * @property {"processing" | "processed" | "failed"} status
 * @property {Attempt[]} attempts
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
