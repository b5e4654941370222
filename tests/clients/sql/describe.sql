\d
\dt
\dt sales.*
\di
\di sales.*
\dv
\ds
\dn
\dn+
\dT
\dT+ sales.*
\d customer
\d+ customer
\d+ sales.orders
\d sales.line
\d+ "Odd Schema"."Every Type"
\d+ sales.revenue
\d+ best
\sv best
\d customer_pkey
\d+ customer_in_credit
\d customer_name_key
\d customer_id_seq
\d+ sales.invoice_number
\d sales.orders_id_seq
\d countdown
\dd sales.*
\dp sales.*
\df
\da
\dm
\dD
\dE
\dy
\dRp
\dX
\dP
