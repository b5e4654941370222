-- What did each ward spend on patients born before 1980?
SELECT ward, count(*) AS visits, sum(cost) AS cost
FROM visits JOIN patients ON patients.id = visits.patient
WHERE born < '1980-01-01'
GROUP BY ward
ORDER BY sum(cost) DESC;
